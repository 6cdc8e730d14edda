# promtool test rules tests/monitoring/alerts.yaml
# Samples are a minute apart. In each test the namespace `well` comes near the rule and must not fire.
rule_files: [../../charts/quatfarm/files/alerts.yaml]
tests:
  - name: a handover is no outage, and a lasting gap is
    input_series:
      - {series: 'quatfarm_renders{namespace="ill", pod="a", phase="Pending"}', values: 0x4 stale}
      - {series: 'quatfarm_renders{namespace="ill", pod="b", phase="Pending"}', values: _x8 0x11 stale}
    alert_rule_test:
      - {alertname: QuatfarmNoLeader, eval_time: 7m}
      - {alertname: QuatfarmNoLeader, eval_time: 19m}
      - alertname: QuatfarmNoLeader
        eval_time: 26m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No operator is leading, so no render starts or ends.
              description: Read the operator's log, and check that Prometheus scrapes it.
              runbook_url: docs/alerts.md#quatfarmnoleader

  - name: a backlog is stuck when the stitcher counts nothing, or is not there
    input_series:
      - {series: 'quatfarm_backlog_tiles{namespace="ill", pod="leader"}', values: 40x30}
      - {series: 'quatfarm_backlog_tiles{namespace="ill", pod="standby"}', values: 0x30}
      - {series: 'quatfarm_tiles_done_total{namespace="ill"}', values: 7x30}
      - {series: 'quatfarm_backlog_tiles{namespace="no-stitcher"}', values: 40x30}
      - {series: 'quatfarm_backlog_tiles{namespace="well"}', values: 9000x30}
      - {series: 'quatfarm_tiles_done_total{namespace="well"}', values: 0+1x30}
      - {series: 'quatfarm_backlog_tiles{namespace="idle"}', values: 0x30}
      - {series: 'quatfarm_tiles_done_total{namespace="idle"}', values: 7x30}
    alert_rule_test:
      - {alertname: QuatfarmBacklogStuck, eval_time: 14m}
      - alertname: QuatfarmBacklogStuck
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: ill}
            exp_annotations: &stuck
              summary: 40 tiles are waiting, and none is being done.
              description: kubectl describe jr says what each render waits for.
              runbook_url: docs/alerts.md#quatfarmbacklogstuck
          - exp_labels: {severity: critical, namespace: no-stitcher}
            exp_annotations: *stuck

  - name: a node that takes ten minutes to come is no stall, and a new leader does not reset one
    input_series:
      - {series: 'quatfarm_pool_stalled{namespace="ill", pod="a", pool="gpu"}', values: 1x8 stale}
      - {series: 'quatfarm_pool_stalled{namespace="ill", pod="b", pool="gpu"}', values: _x8 1x20}
      - {series: 'quatfarm_pool_stalled{namespace="ill", pod="b", pool="cpu"}', values: _x8 0x20}
      - {series: 'quatfarm_pool_stalled{namespace="well", pool="gpu"}', values: 0x5 1x10 0x10}
      - {series: 'quatfarm_cpu_fallback_renders{namespace="ill"}', values: 2x30}
      - {series: 'quatfarm_cpu_fallback_renders{namespace="well"}', values: 0x5 1x10 0x10}
    alert_rule_test:
      - alertname: QuatfarmPoolStalled
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: ill, pool: gpu}
            exp_annotations:
              summary: The pool gpu does not get the pods that it wants.
              description: Its pods cannot be scheduled, or do not turn ready. The operator's log says why.
              runbook_url: docs/alerts.md#quatfarmpoolstalled
      - alertname: QuatfarmFallingBackToCPU
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: ill}
            exp_annotations:
              summary: Renders are left to CPUs, because no GPU pod is ready.
              description: Each such render has a FallingBackToCPU event with the cause.
              runbook_url: docs/alerts.md#quatfarmfallingbacktocpu

  - name: failures count across a restart, and are forgotten
    input_series:
      - {series: 'quatfarm_renders_finished_total{namespace="ill", outcome="Failed"}', values: 0x30 2x4 0x4 2x60}
      - {series: 'quatfarm_renders_finished_total{namespace="well", outcome="Failed"}', values: 50x30 52x70}
      - {series: 'quatfarm_renders_finished_total{namespace="well", outcome="Succeeded"}', values: 0+5x100}
    alert_rule_test:
      - alertname: QuatfarmRendersFailing
        eval_time: 45m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: ill}
            exp_annotations:
              summary: Three or more renders have failed in half an hour.
              description: kubectl describe jr gives each one's reason.
              runbook_url: docs/alerts.md#quatfarmrendersfailing
      - {alertname: QuatfarmRendersFailing, eval_time: 75m}

  - name: retries are judged as a share of all tiles
    input_series:
      - {series: 'quatfarm_tiles_retried_total{namespace="ill"}', values: 0+25x30}
      - {series: 'quatfarm_tiles_published_total{namespace="ill"}', values: 0+100x30}
      - {series: 'quatfarm_tiles_retried_total{namespace="well"}', values: 0+150x30}
      - {series: 'quatfarm_tiles_published_total{namespace="well"}', values: 0+1000x30}
      - {series: 'quatfarm_tiles_retried_total{namespace="idle"}', values: 9x30}
      - {series: 'quatfarm_tiles_published_total{namespace="idle"}', values: 9x30}
    alert_rule_test:
      - {alertname: QuatfarmTilesRetried, eval_time: 14m}
      - alertname: QuatfarmTilesRetried
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: ill}
            exp_annotations:
              summary: 25% of the tiles handed out are second copies.
              description: Workers are dying or stalling, or some are far slower than the rest.
              runbook_url: docs/alerts.md#quatfarmtilesretried

  - name: room is judged against all results, each counted once, and a quota by its namespace
    input_series:
      - {series: 'quatfarm_store_free_bytes{namespace="ill", pod="a"}', values: 1500000000x10}
      - {series: 'quatfarm_store_used_bytes{namespace="ill", pod="a", exported_namespace="art"}', values: 9000000000x10}
      - {series: 'quatfarm_store_used_bytes{namespace="ill", pod="a", exported_namespace="lab"}', values: 9000000000x10}
      - {series: 'quatfarm_store_free_bytes{namespace="well", pod="a"}', values: 1500000000x10}
      - {series: 'quatfarm_store_used_bytes{namespace="well", pod="a", exported_namespace="art"}', values: 9000000000x10}
      - {series: 'quatfarm_store_used_bytes{namespace="well", pod="b", exported_namespace="art"}', values: 9000000000x10}
      - {series: 'quatfarm_store_used_bytes{namespace="bucket", exported_namespace="art"}', values: 9000000000x10}
      - {series: 'quatfarm_quota_used_ratio{namespace="ill", exported_namespace="art"}', values: 0.95x10}
      - {series: 'quatfarm_quota_used_ratio{namespace="ill", exported_namespace="lab"}', values: 0.85x10}
    alert_rule_test:
      - alertname: QuatfarmStoreNearlyFull
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: ill}
            exp_annotations:
              summary: The store's volume has only 1.5GB left.
              description: Prune results, enlarge the claim, or move to a bucket.
              runbook_url: docs/alerts.md#quatfarmstorenearlyfull
      - alertname: QuatfarmQuotaNearlyUsed
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: ill, exported_namespace: art}
            exp_annotations:
              summary: The namespace art has used 95% of its quota.
              description: Once it has used all of it, its renders wait.
              runbook_url: docs/alerts.md#quatfarmquotanearlyused
