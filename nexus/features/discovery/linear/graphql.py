"""Every GraphQL document that is sent to Linear. No text is ever put into one."""

_CARD = "id title description archivedAt state { id } project { id } team { id }"
_PAGE_INFO = "pageInfo { hasNextPage endCursor }"

TEAM = """query Team($key: String!) {
  teams(filter: {key: {eqIgnoreCase: $key}}, first: 1) {
    nodes { id name states(first: 100) { nodes { id name type position } } }
  }
}"""

# Linear charges by the `first` that is asked for, not by what it finds.
BOARD = f"""query Board($projects: [ID!]!, $cards: [ID!]!, $most: Int!) {{
  projects(filter: {{id: {{in: $projects}}}}, first: $most, includeArchived: true) {{
    nodes {{ id name description archivedAt status {{ type }} }}
  }}
  issues(filter: {{id: {{in: $cards}}}}, first: $most, includeArchived: true) {{
    nodes {{ {_CARD} }}
  }}
}}"""

STATUSES = "query Statuses { organization { projectStatuses { id type position } } }"

HISTORY = f"""query History($id: String!, $after: String) {{
  issue(id: $id) {{
    page: history(first: 50, after: $after) {{
      nodes {{
        id createdAt updatedAt toStateId
        actor {{ name email isMe app }} botActor {{ type }}
      }}
      {_PAGE_INFO}
    }}
  }}
}}"""

COMMENTS = f"""query Comments($id: String!, $after: String) {{
  issue(id: $id) {{ page: comments(first: 100, after: $after) {{ nodes {{ id }} {_PAGE_INFO} }} }}
}}"""

CREATE_PROJECT = """mutation CreateProject($input: ProjectCreateInput!) {
  done: projectCreate(input: $input) { success }
}"""

UPDATE_PROJECT = """mutation UpdateProject($id: String!, $input: ProjectUpdateInput!) {
  done: projectUpdate(id: $id, input: $input) { success }
}"""

CREATE_CARD = f"""mutation CreateCard($input: IssueCreateInput!) {{
  done: issueCreate(input: $input) {{ success issue {{ {_CARD} }} }}
}}"""

UPDATE_CARD = f"""mutation UpdateCard($id: String!, $input: IssueUpdateInput!) {{
  done: issueUpdate(id: $id, input: $input) {{ success issue {{ {_CARD} }} }}
}}"""

RESTORE_CARD = "mutation RestoreCard($id: String!) { done: issueUnarchive(id: $id) { success } }"

COMMENT = """mutation Comment($input: CommentCreateInput!) {
  done: commentCreate(input: $input) { success }
}"""
