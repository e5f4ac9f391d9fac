# promtool test rules alerts.test.yml
# Each case lists all that fires, so an alert that fires in another's case fails it too.
rule_files: [alerts.yml]

tests:
  - name: a hand-over is no alarm, and a lost leader is
    interval: 1m
    input_series:
      - series: openflows_leader
        values: 1x4 0 1x4 0x10
    promql_expr_test:
      - {expr: &firing 'count without (alertstate, severity) (ALERTS{alertstate="firing"})', eval_time: 6m, exp_samples: []}
      - {expr: *firing, eval_time: 13m, exp_samples: []}
      - {expr: *firing, eval_time: 15m, exp_samples: [{labels: '{alertname="OpenFlowsHasNoLeader"}', value: 1}]}

  - name: one NEXUS of two is enough, and none is not
    interval: 1m
    input_series:
      - series: openflows_leader{instance="a"}
        values: 1 stale
      - series: openflows_leader{instance="b"}
        values: 1x9 stale
    promql_expr_test:
      - {expr: *firing, eval_time: 9m, exp_samples: []}
      - {expr: *firing, eval_time: 14m, exp_samples: [{labels: '{alertname="OpenFlowsHasNoLeader"}', value: 1}]}

  - name: busy workers are workers
    interval: 1m
    input_series:
      - series: openflows_leader
        values: 1x200
      - series: openflows_workers{state="busy"}
        values: 4x9 0x10
      - series: openflows_workers{state="idle"}
        values: 0x20
    promql_expr_test:
      - {expr: *firing, eval_time: 14m, exp_samples: []}
      - {expr: *firing, eval_time: 16m, exp_samples: [{labels: '{alertname="OpenFlowsHasNoWorkers"}', value: 1}]}

  - name: a step that nobody takes, unless that is meant
    interval: 1m
    input_series:
      - series: openflows_leader
        values: 1x200
      - series: openflows_queue_unserved{role="sentinel"}
        values: 1x30
      - series: openflows_paused
        values: 0x14 1x15
    promql_expr_test:
      - {expr: *firing, eval_time: 9m, exp_samples: []}
      - {expr: *firing, eval_time: 11m, exp_samples: [{labels: '{alertname="OpenFlowsQueueIsStuck", role="sentinel"}', value: 1}]}
      - {expr: *firing, eval_time: 16m, exp_samples: []}

  - name: a long queue is stuck only once steps stop ending
    interval: 1m
    input_series:
      - series: openflows_leader
        values: 1x200
      - series: openflows_queue_age_seconds{role="forge"}
        values: 0+60x200
      - series: openflows_step_duration_seconds_count{step="build"}
        values: 0+1x100 100x99
    promql_expr_test:
      - {expr: *firing, eval_time: 150m, exp_samples: []}
      - {expr: *firing, eval_time: 175m, exp_samples: [{labels: '{alertname="OpenFlowsQueueIsStuck", role="forge"}', value: 1}]}

  - name: after a long pause, the first steps get their hour
    interval: 1m
    input_series:
      - series: openflows_leader
        values: 1x200
      - series: openflows_queue_age_seconds{role="forge"}
        values: 0+60x200
      - series: openflows_step_duration_seconds_count{step="build"}
        values: 7x200
      - series: openflows_paused
        values: 1x119 0x80
    promql_expr_test:
      - {expr: *firing, eval_time: 150m, exp_samples: []}
      - {expr: *firing, eval_time: 195m, exp_samples: [{labels: '{alertname="OpenFlowsQueueIsStuck", role="forge"}', value: 1}]}

  - name: a night's wait is fine, and a day's is not
    interval: 1m
    input_series:
      - series: openflows_leader
        values: 1x200
      - series: openflows_inbox_age_seconds{tenant="shop"}
        values: 86000+60x20
      - series: openflows_inbox_age_seconds{tenant="blog"}
        values: 40000+60x20
    promql_expr_test:
      - {expr: *firing, eval_time: 6m, exp_samples: []}
      - {expr: *firing, eval_time: 13m, exp_samples: [{labels: '{alertname="OpenFlowsTicketWaitsTooLong", tenant="shop"}', value: 1}]}

  - name: each budget is held to its own size
    interval: 1m
    input_series:
      - series: openflows_leader
        values: 1x200
      - series: openflows_budget_usd{budget="day"}
        values: 50x20
      - series: openflows_budget_left_usd{budget="day"}
        values: 10-1x9
      - series: openflows_budget_usd{budget="tenant", tenant="shop"}
        values: 5x20
      - series: openflows_budget_left_usd{budget="tenant", tenant="shop"}
        values: 1x20
    promql_expr_test:
      - {expr: *firing, eval_time: 5m, exp_samples: []}
      - {expr: *firing, eval_time: 8m, exp_samples: [{labels: '{alertname="OpenFlowsBudgetIsNearlySpent", budget="day"}', value: 1}]}

  - name: a red trunk, until it is mended
    interval: 1m
    input_series:
      - series: openflows_leader
        values: 1x200
      - series: openflows_trunk_red{tenant="shop"}
        values: 0 1x9 0x5
      - series: openflows_trunk_red{tenant="blog"}
        values: 0x20
    promql_expr_test:
      - {expr: *firing, eval_time: 4m, exp_samples: []}
      - {expr: *firing, eval_time: 7m, exp_samples: [{labels: '{alertname="OpenFlowsTrunkIsRed", tenant="shop"}', value: 1}]}
      - {expr: *firing, eval_time: 12m, exp_samples: []}

  - name: a provider that fails for long, and not a burst or a few among many
    interval: 1m
    input_series:
      - series: openflows_leader
        values: 1x200
      - series: openflows_model_calls_total{provider="down", outcome="ok"}
        values: 50x60
      - series: openflows_model_calls_total{provider="down", outcome="server_error"}
        values: 0+2x60
      - series: openflows_model_calls_total{provider="busy", outcome="ok"}
        values: 0+10x60
      - series: openflows_model_calls_total{provider="busy", outcome="rate_limited"}
        values: 0+3x60
      - series: openflows_model_calls_total{provider="burst", outcome="ok"}
        values: 0x60
      - series: openflows_model_calls_total{provider="burst", outcome="unreachable"}
        values: 0x19 30x40
    promql_expr_test:
      - {expr: *firing, eval_time: 14m, exp_samples: []}
      - {expr: *firing, eval_time: 34m, exp_samples: [{labels: '{alertname="OpenFlowsModelCallsFail", provider="down"}', value: 1}]}
      - {expr: *firing, eval_time: 36m, exp_samples: [{labels: '{alertname="OpenFlowsModelCallsFail", provider="down"}', value: 1}]}

  - name: a held account, until it is released
    interval: 1m
    input_series:
      - series: openflows_leader
        values: 1x200
      - series: openflows_model_accounts_held
        values: 0 1x9 0x5
    promql_expr_test:
      - {expr: *firing, eval_time: 4m, exp_samples: []}
      - {expr: *firing, eval_time: 7m, exp_samples: [{labels: '{alertname="OpenFlowsAccountIsHeld"}', value: 1}]}
      - {expr: *firing, eval_time: 12m, exp_samples: []}
