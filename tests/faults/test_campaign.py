from tests.faults import campaign, harms
from tests.faults.stage import Stage
from tests.faults.traffic import Traffic
from tests.postgres import own_postgres  # noqa: F401
from tests.running import eventually


def test_nothing_is_lost_under_every_kind_of_fault(tmp_path):
    with Stage(tmp_path) as stage:
        findings = campaign.run(stage, campaign.planned(stage), messages=1000)
    assert findings.is_clean, str(findings)
    assert findings.counts["4xx replies"]


def test_nothing_is_lost_on_a_full_disk(tmp_path, program):
    program("mount", root=True)
    with Stage(tmp_path, disk_size="200m") as stage:
        findings = campaign.run(stage, [harms.fill_the_disk], messages=100, seconds=[2])
    assert findings.is_clean, str(findings)
    assert "disk is full" in stage.site.log


def test_nothing_is_lost_when_postgresql_restarts(tmp_path, own_postgres):  # noqa: F811
    with Stage(tmp_path, postgres=own_postgres) as stage:
        findings = campaign.run(stage, [harms.restart_the_database], messages=100)
    assert findings.is_clean, str(findings)


def test_the_audit_notices_a_loss_an_alteration_and_a_lost_report(tmp_path):
    with Stage(tmp_path) as stage:
        with Traffic(stage.site) as traffic:
            eventually(lambda: traffic.reported and len(traffic.acknowledged) > 5)
        arrived = stage.smtp.messages
        arrived[:2] = [arrived[0]._replace(data=arrived[0].data[:-3])]
        traffic.reported.append(10**6)
        wrongs = campaign.audit(stage, traffic, 0).wrongs
    assert {name: len(found) for name, found in wrongs.items() if found} == {
        "Messages lost": 1,
        "Messages altered or cut short": 1,
        "Reports lost": 1,
    }
