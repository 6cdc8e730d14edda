# A plain Prometheus rule file. The chart narrows each namespace matcher to the release's namespace, and puts
# monitoring.alerts.docsUrl into each link.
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
          runbook_url: docs/alerts.md#quatfarmnoleader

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
          runbook_url: docs/alerts.md#quatfarmbacklogstuck

      - alert: QuatfarmPoolStalled
        expr: max by (namespace, pool) (quatfarm_pool_stalled{namespace=~".*"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The pool {{ $labels.pool }} does not get the pods that it wants."
          description: Its pods cannot be scheduled, or do not turn ready. The operator's log says why.
          runbook_url: docs/alerts.md#quatfarmpoolstalled

      - alert: QuatfarmFallingBackToCPU
        expr: max by (namespace) (quatfarm_cpu_fallback_renders{namespace=~".*"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Renders are left to CPUs, because no GPU pod is ready.
          description: Each such render has a FallingBackToCPU event with the cause.
          runbook_url: docs/alerts.md#quatfarmfallingbacktocpu

      - alert: QuatfarmRendersFailing
        expr: |
          sum by (namespace) (increase(quatfarm_renders_finished_total{namespace=~".*", outcome="Failed"}[30m])) >= 3
        labels: {severity: warning}
        annotations:
          summary: Three or more renders have failed in half an hour.
          description: kubectl describe jr gives each one's reason.
          runbook_url: docs/alerts.md#quatfarmrendersfailing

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
          runbook_url: docs/alerts.md#quatfarmtilesretried

      # Prometheus renames a metric's own namespace label, which here is that of the renders.
      - alert: QuatfarmStoreNearlyFull
        expr: |
          min by (namespace) (quatfarm_store_free_bytes{namespace=~".*"})
          < sum by (namespace) (max by (namespace, exported_namespace) (quatfarm_store_used_bytes{namespace=~".*"})) / 9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The store's volume has only {{ $value | humanize }}B left."
          description: Prune results, enlarge the claim, or move to a bucket.
          runbook_url: docs/alerts.md#quatfarmstorenearlyfull

      - alert: QuatfarmQuotaNearlyUsed
        expr: max by (namespace, exported_namespace) (quatfarm_quota_used_ratio{namespace=~".*"}) > 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The namespace {{ $labels.exported_namespace }} has used {{ $value | humanizePercentage }} of its quota."
          description: Once it has used all of it, its renders wait.
          runbook_url: docs/alerts.md#quatfarmquotanearlyused
