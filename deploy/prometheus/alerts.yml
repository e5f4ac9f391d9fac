# Each NEXUS tells of the whole fleet, so its figures are joined with `max`, and never added up.
groups:
  - name: openflows
    rules:
      - alert: OpenFlowsHasNoLeader
        expr: absent(openflows_leader == 1)
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "No NEXUS leads, or none can be scraped."
          description: >-
            Nothing redoes a dead worker's step, hears the code hosts or sends notifications. Read
            the log of `openflows serve`, run `openflows doctor` beside it, and check that Redis is
            up.

      - alert: OpenFlowsHasNoWorkers
        expr: sum(max by (state) (openflows_workers)) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No worker is running."
          description: >-
            Start `openflows worker`. One that exits says why on its last line, and `openflows
            doctor` on its host names the fix.

      - alert: OpenFlowsQueueIsStuck
        expr: |
          (
            max by (role) (openflows_queue_unserved) > 0
            or
            max by (role) (openflows_queue_age_seconds) > 3600
            and on () sum(increase(openflows_step_duration_seconds_count[1h])) == 0
            unless on () max(max_over_time(openflows_paused[1h])) == 1
          )
          unless on () max(openflows_paused) == 1
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "Steps of the role {{ $labels.role }} are not moving."
          description: >-
            No worker takes them, or no step has ended for an hour. The board's Fleet page shows
            which. Start a worker for that role and tenant, or read `openflows logs` of the tickets
            that hold the slots.

      - alert: OpenFlowsTicketWaitsTooLong
        expr: max by (tenant) (openflows_inbox_age_seconds) > 24 * 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A ticket of {{ $labels.tenant }} has waited for a person for over a day."
          description: >-
            Decide or cancel it on the board, or with the commands that `openflows inbox` lists.

      - alert: OpenFlowsBudgetIsNearlySpent
        expr: max by (budget, tenant) (openflows_budget_left_usd / openflows_budget_usd) < 0.1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "Less than a tenth of `limits.{{ $labels.budget }}_usd` is left today."
          description: >-
            At zero, tickets block. See on the board which are dear, and cancel them, or raise the
            limit in the registry and restart NEXUS and the workers. It starts again at midnight
            UTC, and blocked tickets then need a retry.

      - alert: OpenFlowsTrunkIsRed
        expr: max by (tenant) (openflows_trunk_red) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A check fails on the base branch of {{ $labels.tenant }}."
          description: >-
            The board names the check and the commit. Tests that fail there guard nothing, so mend
            or revert it. This clears when a later ticket's review or merge sees the check pass.

      - alert: OpenFlowsModelCallsFail
        expr: |
          sum by (provider) (max without (instance) (increase(openflows_model_calls_total{outcome!~"ok|abandoned"}[10m])))
          > 5 + sum by (provider) (max without (instance) (increase(openflows_model_calls_total{outcome="ok"}[10m])))
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Most calls to {{ $labels.provider }} fail."
          description: >-
            The dashboard says how they fail, and `openflows logs` has the provider's words. Steps
            wait out an outage for `limits.wait_minutes`, and then block. Give the role a
            `fallback`, or lower its `max_instances` if the provider limits its rate.

      - alert: OpenFlowsAccountIsHeld
        expr: max(openflows_model_accounts_held) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "A model provider refuses a login, so the work that uses it is held."
          description: >-
            `openflows status` says why. Add credit and run `openflows resume`, or restart the
            workers with another credential.
