"""The GraphQL documents for what GitHub's REST API cannot do."""

# GitHub keeps an issue's latest 100 edits. Only the last change of title matters: it is whole.
_TEXT_FIELDS = """
  title body
  userContentEdits(first: 100) { nodes { id editedAt editor { __typename login } } }
  timelineItems(last: 1, itemTypes: [RENAMED_TITLE_EVENT]) {
    nodes { ... on RenamedTitleEvent { id createdAt actor { __typename login } } }
  }
"""

ISSUE_TEXT = """query Wording($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    issueOrPullRequest(number: $number) { ... on Issue { WORDS } ... on PullRequest { WORDS } }
  }
}""".replace("WORDS", _TEXT_FIELDS)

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

DEQUEUE = """mutation Dequeue($id: ID!) {
  dequeuePullRequest(input: {id: $id}) { mergeQueueEntry { id } }
}"""

THREADS = """query Threads($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      reviewThreads(first: 100, after: $after) {
        pageInfo { hasNextPage endCursor }
        nodes { id isResolved viewerCanResolve comments(first: 1) { nodes { fullDatabaseId } } }
      }
    }
  }
}"""

RESOLVE = """mutation Resolve($id: ID!) {
  resolveReviewThread(input: {threadId: $id}) { thread { id } }
}"""
