"""What only GitHub's GraphQL API can say or do."""

_WORDS = """
  title body lastEditedAt editor { __typename login }
  timelineItems(last: 1, itemTypes: [RENAMED_TITLE_EVENT]) {
    nodes { ... on RenamedTitleEvent { id createdAt actor { __typename login } } }
  }
"""

WORDING = """query Wording($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    issueOrPullRequest(number: $number) { ... on Issue { WORDS } ... on PullRequest { WORDS } }
  }
}""".replace("WORDS", _WORDS)

QUEUE = """query Queue($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      isMergeQueueEnabled isInMergeQueue mergeQueueEntry { headCommit { oid } }
    }
  }
}"""

ENQUEUE = """mutation Enqueue($id: ID!, $head: GitObjectID!) {
  enqueuePullRequest(input: {pullRequestId: $id, expectedHeadOid: $head}) {
    mergeQueueEntry { id }
  }
}"""
