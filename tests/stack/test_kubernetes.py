"""The chart, installed and upgraded on a real API server."""

import json
import random
from base64 import b64decode

import pytest

from cluster import CHART, running_cluster

SITE = "name: campus\nplmn: {mcc: 001, mnc: 01}\nrus: [{id: 010}]\n"
BARE_NUMBERS = """
image: {tag: 20270103, pullSecrets: [regcred, {name: other}]}
auth: {existingSecret: 20270104}
env: {CRAN_XAPP_KEEP_ALIVE: 1000000, CRAN_XAPP_ACCESS_LOG: true}
podAnnotations: {prometheus.io/scrape: true, prometheus.io/port: 8080}
nodeSelector: {rack: 7}
sites:
  campus: |
""" + "".join(f"    {line}\n" for line in SITE.splitlines())


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


def objects(cluster, release):
    kinds = "deployments,services,configmaps,persistentvolumeclaims"
    found = cluster.kubectl("get", kinds, f"--selector=app.kubernetes.io/instance={release}")
    return {each["kind"]: each for each in found["items"]}


def pod_of(cluster, release):
    return objects(cluster, release)["Deployment"]["spec"]["template"]


def sites_volume(cluster, release):
    return next(each for each in pod_of(cluster, release)["spec"]["volumes"] if each["name"] == "sites")


def test_values_arrive_as_they_were_written(cluster):
    cluster.helm("install", "5g", CHART, "--values=-", values=BARE_NUMBERS)
    made, pod = objects(cluster, "5g"), pod_of(cluster, "5g")
    assert made["Service"]["metadata"]["name"] == "cran-xapp-5g"
    assert made["ConfigMap"]["data"] == {"campus.yaml": SITE}
    (container,) = pod["spec"]["containers"]
    assert container["image"] == "cran-xapp:20270103"
    env = {each["name"]: each.get("value") or each["valueFrom"] for each in container["env"]}
    assert (env["CRAN_XAPP_KEEP_ALIVE"], env["CRAN_XAPP_ACCESS_LOG"]) == ("1000000", "true")
    assert env["CRAN_XAPP_TOKEN"]["secretKeyRef"]["name"] == "20270104"
    assert pod["spec"]["imagePullSecrets"] == [{"name": "regcred"}, {"name": "other"}]
    assert pod["spec"]["nodeSelector"] == {"rack": "7"}
    assert pod["metadata"]["annotations"]["prometheus.io/port"] == "8080"

    cluster.kubectl("label", "namespace", "default", "pod-security.kubernetes.io/enforce=restricted")
    pod["metadata"]["name"] = "restricted"
    cluster.kubectl("create", "--filename=-", stdin=json.dumps({"apiVersion": "v1", "kind": "Pod", **pod}))


def test_upgrades_to_redis_and_back_keep_the_stores_volume(cluster):
    release = "ran.north-" + "x" * 43  # the longest that Helm takes
    cluster.helm("install", release, CHART)
    claim = objects(cluster, release)["PersistentVolumeClaim"]["metadata"]["uid"]
    for values, strategy in (
        ("{replicas: 2, store: {redisUrl: 'redis://redis'}, tls: {existingSecret: tls}}", "RollingUpdate"),
        ("{replicas: 1}", "Recreate"),
    ):
        cluster.helm("upgrade", release, CHART, "--values=-", values=values)
        assert objects(cluster, release)["Deployment"]["spec"]["strategy"]["type"] == strategy
    cluster.helm("uninstall", release)
    (kept,) = objects(cluster, release).values()
    assert (kept["metadata"]["uid"], kept["metadata"].get("deletionTimestamp")) == (claim, None)


def test_a_calibration_is_mounted_beside_its_site_file(cluster, tmp_path):
    calibration = random.Random(0).randbytes(900_000)
    (tmp_path / "campus.yaml").write_text(SITE + "calibration: campus.calibration.npz\n")
    (tmp_path / "campus.calibration.npz").write_bytes(calibration)
    stored = cluster.kubectl("create", "configmap", "campus", f"--from-file={tmp_path}")
    assert b64decode(stored["binaryData"]["campus.calibration.npz"]) == calibration

    files = "--set=existingSites.files={campus.yaml}"
    cluster.helm("install", "ran", CHART, files, "--set=existingSites.configMap=campus")
    assert sites_volume(cluster, "ran")["configMap"] == {"name": "campus", "defaultMode": 0o644}
    cluster.helm("upgrade", "ran", CHART, files, "--set=existingSites.volumeClaim=city")
    assert sites_volume(cluster, "ran")["persistentVolumeClaim"] == {"claimName": "city", "readOnly": True}
    (container,) = pod_of(cluster, "ran")["spec"]["containers"]
    assert {"name": "sites", "mountPath": "/etc/cran-xapp/sites", "readOnly": True} in container[
        "volumeMounts"
    ]
    assert "--site=/etc/cran-xapp/sites/campus.yaml" in container["args"]


def test_the_link_is_one_restricted_pod_with_a_lasting_journal(cluster):
    link = {"args": ["--folder=/mnt/pm"], "folderClaim": "pm", "existingSecret": "o1"}
    cluster.helm(
        "install", "live", CHART, "--values=-", values=json.dumps({"sites": {"a": SITE}, "link": link})
    )
    spec = cluster.kubectl("get", "statefulset", "live-cran-xapp-link")["spec"]
    assert (spec["replicas"], spec["persistentVolumeClaimRetentionPolicy"]["whenDeleted"]) == (1, "Retain")
    pod = spec["template"]
    pod["metadata"]["name"] = "link"
    pod["spec"]["volumes"].append(
        {"name": spec["volumeClaimTemplates"][0]["metadata"]["name"], "emptyDir": {}}
    )
    restricted = "pod-security.kubernetes.io/enforce=restricted"
    cluster.kubectl("label", "--overwrite", "namespace", "default", restricted)
    cluster.kubectl("create", "--filename=-", stdin=json.dumps({"apiVersion": "v1", "kind": "Pod", **pod}))
