"""Serves kmock's Kubernetes API on loopback. Arguments: the port, then the plurals that it knows."""

import asyncio
import re
import sys

import kmock


async def serve(port, *plurals):
    async with kmock.KubernetesEmulator() as api, kmock.Server(api, host="127.0.0.1", port=int(port)):
        for plural in plurals:
            api.resources[f"stardelt.io/v1alpha1/{plural}"] = kmock.ResourceInfo(namespaced=True)
        api.resources["v1/pods"] = kmock.ResourceInfo(kind="Pod", namespaced=True)
        # Airflow's executor lists pods to adopt, and needs a kind, which kmock's own lists lack.
        no_pods = {"apiVersion": "v1", "kind": "PodList", "metadata": {}, "items": []}
        api["list", kmock.resource("v1/pods"), kmock.params({"labelSelector": re.compile(".+")})] << no_pods
        for status in (401, 403, 404, 500):
            api[kmock.namespace(f"answers-{status}")] << status
        api[kmock.namespace("answers-a-page")] << {"metadata": {"continue": "next"}, "items": []}
        api[kmock.namespace("answers-html")] << b"<html>Sign in</html>"
        await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(serve(*sys.argv[1:]))
