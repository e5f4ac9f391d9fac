# What the model hands in during `demo discovery`, by artifact. All of it is made up.
evidence:
  claims:
    - {id: E1, source: SRC1, claim: People buy tools that they use once., quote: "I bought a drill for two holes"}
    - {id: E2, source: SRC1, claim: They do not know who owns what., quote: "I did not know who had one"}
    - {id: E3, source: SRC1, claim: Lenders forget who has their things., quote: "I lose track of who has it"}
    - {id: E4, source: SRC1, claim: The street has a chat in which requests get lost., quote: "it scrolls away before anyone answers"}
    - {id: E5, source: SRC2, claim: Rental apps are too heavy between neighbours., quote: "Deposit, photo ID and a fee"}
    - {id: E6, source: SRC2, claim: Some would rather pay than ask., quote: "I never have to ask anyone a favour"}
    - {id: E7, source: model, claim: Sharing apps have failed for want of enough people nearby.}
  contradictions:
    - {id: X1, between: [E2, E6], settled_by: Whether people who see an offer then ask for it.}
  history:
    - {id: H1, when: The 2010s, what: "Apps tried whole cities, and stayed thin in every street.", evidence: [E7]}
verdict:
  verdict: build
  real_pain: {holds: true, why: Money is spent for want of knowing., evidence: [E1, E2]}
  reachable_customer: {holds: true, why: One link in the street's chat reaches all., evidence: [E4]}
  inadequate_alternatives: {holds: true, why: "Chat forgets, and apps ask too much.", evidence: [E4, E5]}
  feasibility: {holds: true, why: One street needs one page., evidence: [E7]}
  next_step: Pick the need to start from.
opportunities:
  opportunities:
    - {id: O1, who: Someone with a small job, need: To know who nearby has the tool, evidence: [E1, E2]}
    - {id: O2, who: A generous owner, need: Getting things back without nagging, evidence: [E3]}
incumbents:
  incumbents:
    - {id: INC1, name: The group chat, offers: [Ask the whole street at once], assumes: [The borrower speaks first], fails_at: [Remembering], evidence: [E4]}
    - {id: INC2, name: Rental apps, offers: [Rent from strangers against a deposit], assumes: [Nobody trusts anybody], fails_at: [Being worth the trouble], evidence: [E5]}
ideas:
  ideas:
    - {id: I1, family: reverse, idea: Owners offer before anyone asks, evidence: [E2, E6]}
    - {id: I2, family: remove, idea: "No accounts: a house number is enough", evidence: [E5]}
    - {id: I3, family: borrow, idea: A library card tied to each tool, evidence: [E3]}
    - {id: I4, family: automate, idea: Ask the whole street at once, evidence: [E4]}
    - {id: I5, family: shift, idea: A locker on the corner, evidence: []}
concepts:
  concepts:
    - {id: C1, name: The shed, pitch: One page of all that your street will lend., ideas: [I1, I2]}
    - {id: C2, name: Tags, pitch: Scan a sticker to say who has it now., ideas: [I3]}
segments:
  segments:
    - id: SEG1
      who: A newcomer
      evidence: [E2]
      reactions: [{concept: C1, would: try, because: I know nobody yet.}, {concept: C2, would: ignore, because: I own nothing.}]
    - id: SEG2
      who: Content with the hire shop
      evidence: [E6]
      reactions: [{concept: C1, would: ignore, because: It is still a favour.}, {concept: C2, would: ignore, because: I do not lend.}]
attacks:
  attacks:
    - {id: A1, concept: C1, fails_because: Nobody offers anything., is_fatal: false, early_sign: An empty page after a week}
    - {id: A2, concept: C2, fails_because: Borrowers never scan., is_fatal: true, early_sign: Tags that are out of date}
scores:
  scores:
    - {id: SC1, concept: C1, pain: 4, difference: 3, reach: 5, feasibility: 5, why: It answers the first question.}
    - {id: SC2, concept: C2, pain: 3, difference: 4, reach: 2, feasibility: 3, why: The wrong person does the work.}
experiment:
  tests: A1
  hypothesis: Owners will offer unasked.
  method: Put a sheet of paper through 30 doors, and collect it.
  passes_if: 8 houses offer a tool.
  if_it_fails: Let people ask, and keep the answers.
  days: 7
requirements:
  requirements:
    - {id: R1, text: An owner can offer a tool., priority: must, evidence: [E2]}
    - {id: R2, text: Everyone sees who has borrowed what., priority: must, evidence: [E3]}
  out_of_scope: [Payments, A second street]
questions:
  questions:
    - {id: Q1, question: "When time runs short, what gives way first?", decides: The ranking of priorities.}
canvas:
  entries:
    - {id: L1, box: problem, text: Nobody knows who has what., evidence: [E2]}
    - {id: L2, box: customers, text: The houses of one street}
    - {id: L3, box: promise, text: Borrow it in the time that it takes to knock.}
    - {id: L4, box: solution, text: A page of offers}
    - {id: L5, box: channels, text: The street's chat, evidence: [E4]}
    - {id: L6, box: revenue, text: None}
    - {id: L7, box: costs, text: One small server}
    - {id: L8, box: metrics, text: Loans in a month}
    - {id: L9, box: advantage, text: None but being neighbours}
empathy:
  customer: A neighbour with a shelf to put up
  says: ["Does anyone have a drill?"]
  thinks: [I will only need it once.]
  does: [Buys one]
  feels: [Wasteful]
  pains:
    - {id: P1, text: Not knowing who has the tool, evidence: [E2]}
    - {id: P2, text: Forgetting who borrowed it, evidence: [E3]}
  gains: [A reason to meet]
constraints:
  priorities:
    - {id: K1, rank: 1, name: Ease, means: No account and no app}
    - {id: K2, rank: 2, name: Cost, means: Nothing to install but Python}
    - {id: K3, rank: 3, name: Looks, means: Plain will do}
events:
  events:
    - {id: EV1, event: A tool was offered, command: Offer, actor: Its owner}
    - {id: EV2, event: A tool was borrowed, command: Borrow, actor: A neighbour, after: [EV1]}
  rules:
    - {id: BR1, rule: A tool is with one house at a time., events: [EV2]}
glossary:
  terms:
    - {id: W1, term: Tool, meaning: Anything that a neighbour will lend., avoid: [gadget]}
    - {id: W2, term: Borrow, meaning: "To take a tool for a while, for nothing.", avoid: [rent, hire]}
design:
  markdown: |
    # Design system

    ## Tokens

    ```css
    :root {
      --color-text: #1c2024;
      --color-background: #ffffff;
      --font-body: system-ui, sans-serif;
    }
    ```

    ## Layout

    One column, which fits a phone. Each field has a visible label.
backlog:
  stories:
    - {id: S1, title: Offer a tool, pains: [P1], requirements: [R1]}
    - {id: S2, title: Borrow a tool, pains: [P2], requirements: [R2], needs: [S1]}
platform:
  title: Python's standard library
  context: A neighbour has to run it, and cost ranks second.
  options: "- The standard library: nothing to install, and little help.\n- Django: much help, and upgrades."
  decision: The standard library.
  consequences: Escaping is ours to get right.
structure:
  title: One function for the pages, and one for flags
  context: There are two events.
  options: "- One module: easy to read.\n- Layers: room to grow that one street will not need."
  decision: "`shed/pages.py` is given `is_on`, from `shed/flags.py`."
  consequences: Tests can set a flag by passing a function.
iterations:
  iterations:
    - {id: IT1, aim: The street sees what it owns., stories: [S1]}
    - {id: IT2, aim: It sees where each tool is., stories: [S2]}
threats:
  assets: [The neighbours' trust in the page]
  threats:
    - {id: T1, kind: tampering, threat: A tool's name carries a script., defence: Names show as they were typed., stories: [S1]}
    - {id: T2, kind: spoofing, threat: Someone takes over another's loan., defence: A tool that is out cannot be borrowed., stories: [S2]}
pipeline:
  ci_file: .github/workflows/ci.yml
  scanners: [no-eval]
  acceptance_test: tests/test_home.py::test_it_answers
  work: A home page with a heading, served on `$PORT`.
  openflows_toml: |
    [[checks]]
    name = "tests"
    run = "PYTHONPATH=. python3 -BS tests/run.py"
    report = "tap"

    [[checks]]
    name = "no-eval"
    run = "! git grep -nE '(eval|exec)[(]' -- '*.py'"

    [environment]
    start = "python3 -BS -m shed"
    deploy = "sh scripts/deploy"
    smoke = "python3 -S scripts/get / | grep 'The shed'"
    scan = "python3 -S scripts/get / | grep -i content-security-policy"
S1:
  title: Offer a tool
  as_a: an owner
  i_want: to offer a tool
  so_that: my neighbours know that I have it
  pains: [P1]
  criteria:
    - {id: AC1, given: no tools, when: I offer a Drill, then: the page lists Drill}
    - {id: AC2, given: no tools, when: I offer <b>Saw</b>, then: the page shows it as I typed it, threats: [T1]}
S1-ux-notes: {objections: [], screens: One labelled field above the tools.}
S1-context: {objections: [], approach: It all goes into `shed/pages.py`.}
S1-test-plan:
  objections: []
  tests:
    - {criterion: AC1, acceptance: "Offer a Drill, and read the page."}
    - {criterion: AC2, acceptance: "Offer markup, and find it escaped."}
S2:
  title: Borrow a tool
  as_a: a neighbour
  i_want: to say that I have a tool
  so_that: its owner knows where it is
  pains: [P2]
  criteria:
    - {id: AC1, given: a Drill on offer, when: number 4 borrows it, then: the page says that it is at number 4}
    - {id: AC2, given: the Drill is at number 4, when: number 9 tries to borrow it, then: it stays at number 4, threats: [T2]}
S2-ux-notes: {objections: [], screens: A button beside each tool that is in.}
S2-context: {objections: [], approach: Keep the house beside the tool.}
S2-test-plan:
  objections: []
  tests:
    - {criterion: AC1, acceptance: "Borrow, and read the page."}
    - {criterion: AC2, acceptance: Borrow twice.}
