# A plain Prometheus rule file. The chart narrows each namespace matcher to the release's namespace.
groups:
  - name: quatfarm
    rules:
      # Only the leading replica counts renders, and only once it has listed them.
      - alert: QuatfarmNoLeader
        expr: absent(quatfarm_renders{namespace=~".*"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No operator is leading, so no render starts or ends.
          description: Read the operator's log, and check that Prometheus scrapes it.

      # `unless`, so that it also fires when there is no stitcher to count tiles.
      - alert: QuatfarmBacklogStuck
        expr: |
          max by (namespace) (quatfarm_backlog_tiles{namespace=~".*"}) > 0
          unless
          sum by (namespace) (rate(quatfarm_tiles_done_total{namespace=~".*"}[5m])) > 0
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} tiles are waiting, and none is being done."
          description: kubectl describe jr says what each render waits for.

      - alert: QuatfarmPoolStalled
        expr: max by (namespace, pool) (quatfarm_pool_stalled{namespace=~".*"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The pool {{ $labels.pool }} does not get the pods that it wants."
          description: Its pods cannot be scheduled, or do not turn ready. The operator's log says why.

      - alert: QuatfarmFallingBackToCPU
        expr: max by (namespace) (quatfarm_cpu_fallback_renders{namespace=~".*"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Renders are left to CPUs, because no GPU pod is ready.
          description: Each such render has a FallingBackToCPU event with the cause.

      - alert: QuatfarmRendersFailing
        expr: |
          sum by (namespace) (increase(quatfarm_renders_finished_total{namespace=~".*", outcome="Failed"}[30m])) >= 3
        labels: {severity: warning}
        annotations:
          summary: Three or more renders have failed in half an hour.
          description: kubectl describe jr gives each one's reason.

      - alert: QuatfarmTilesRetried
        expr: |
          sum by (namespace) (rate(quatfarm_tiles_retried_total{namespace=~".*"}[10m]))
          /
          sum by (namespace) (rate(quatfarm_tiles_published_total{namespace=~".*"}[10m])) > 0.2
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the tiles handed out are second copies."
          description: Workers are dying or stalling, or some are far slower than the rest.
