"""Helm, and a real Kubernetes API server on loopback. It has no nodes, so no pod runs."""

import json
import secrets
import subprocess
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx

from servers import free_port, wait_for
from tools import require_tool

CHART = Path(__file__).parents[1] / "services/helm/cran-xapp"


def helm(*args, stdin=""):
    return subprocess.run([require_tool("helm"), *args], input=stdin, capture_output=True, text=True)


class Cluster:
    def __init__(self, kubeconfig):
        self._options = [f"--kubeconfig={kubeconfig}"]

    def helm(self, *args, values=""):
        result = helm(*args, *self._options, stdin=values)
        assert result.returncode == 0, result.stderr

    def kubectl(self, *args, stdin=""):
        command = [require_tool("kubectl"), *self._options, "--cache-dir=", "--output=json", *args]
        result = subprocess.run(command, input=stdin, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)


@contextmanager
def running_cluster(folder):
    etcd, api_server, openssl = map(require_tool, ("etcd", "kube-apiserver", "openssl"))
    store_url, peer_url = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    port, token = free_port(), secrets.token_hex()
    url = f"https://127.0.0.1:{port}"
    (folder / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
    subprocess.run([openssl, "genrsa", "-out", folder / "accounts.key"], check=True, capture_output=True)
    commands = [
        [
            etcd,
            f"--listen-client-urls={store_url}",
            f"--advertise-client-urls={store_url}",
            f"--listen-peer-urls={peer_url}",
            f"--initial-advertise-peer-urls={peer_url}",
            f"--initial-cluster=default={peer_url}",
        ],
        [
            api_server,
            f"--etcd-servers={store_url}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",  # which refuses a loopback address
            f"--secure-port={port}",
            "--cert-dir=.",
            "--token-auth-file=tokens.csv",
            f"--service-account-issuer={url}",
            "--service-account-key-file=accounts.key",
            "--service-account-signing-key-file=accounts.key",
            "--disable-admission-plugins=ServiceAccount",  # no controller makes the default account
        ],
    ]
    config = {
        "current-context": "test",
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin"}}],
        "clusters": [{"name": "test", "cluster": {"server": url, "certificate-authority": "apiserver.crt"}}],
        "users": [{"name": "admin", "user": {"token": token}}],
    }
    (kubeconfig := folder / "kubeconfig").write_text(json.dumps(config))
    with ExitStack() as running:
        log, processes = running.enter_context((folder / "log").open("wb")), []
        for command in commands:
            processes.append(running.enter_context(subprocess.Popen(command, cwd=folder, stderr=log)))
            running.callback(processes[-1].kill)
        headers = {"authorization": f"Bearer {token}"}
        client = running.enter_context(httpx.Client(headers=headers, verify=False, trust_env=False))

        def ready():
            assert all(each.poll() is None for each in processes), (folder / "log").read_text()[-2000:]
            with suppress(httpx.TransportError):
                return all(
                    client.get(url + path).is_success for path in ("/readyz", "/api/v1/namespaces/default")
                )

        wait_for(ready, 120)
        yield Cluster(kubeconfig)
