# Added to mini-swe-agent's own mini.yaml, whose prompt has a workflow that is not OpenFlows'.
agent:
  instance_template: |
    {{task}}

    Every reply must call the `bash` tool. Each command runs in a new shell.
    Once the step is finished, run `echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT` on its own.
  cost_limit: 0  # the gateway keeps the budget
environment:
  timeout: 3600  # `openflows-harness tests red` runs the test suite
model:
  cost_tracking: ignore_errors
  model_kwargs:
    timeout: 1800  # the gateway may hold a reply back while it tries again
