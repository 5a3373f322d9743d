"""Starts two Ray nodes on this machine, says where they are, and waits to be killed."""

import json
import signal
import sys
from unittest.mock import patch

from ray._private.node import Node
from ray.cluster_utils import Cluster

cluster = Cluster()
options = {"num_cpus": 1, "num_gpus": 0, "node_ip_address": "127.0.0.1", "object_store_memory": 100_000_000}
# The dashboard's process would look up other hosts.
with patch.object(Node, "start_api_server"):
    nodes = [
        cluster.add_node(temp_dir=sys.argv[1], include_dashboard=False, **options),
        cluster.add_node(**options),
    ]
raylets = [node.all_processes["raylet"][0].process.pid for node in nodes]
print(json.dumps({"address": cluster.address, "raylets": raylets}), flush=True)
signal.pause()
