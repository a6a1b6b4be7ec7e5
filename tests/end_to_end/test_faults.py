from benchmarks.faults import fault_run


def test_killing_processes_loses_no_decision_and_every_job_ends(site):
    figures = fault_run(site, editors=4, decisions=400, rounds=1)
    assert figures["decisions acknowledged"] == 400
    assert figures["acknowledged but not stored"] == figures["stored twice or unacknowledged"] == 0
    assert figures["jobs failed"] == 0
