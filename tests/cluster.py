"""Two Ray nodes on loopback. It prints the address, and kills the second node when told `lose`."""

import os
import sys


def main():
    os.environ |= {
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On any system, this keeps Ray to loopback.
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_health_check_initial_delay_ms": "0",
        "RAY_health_check_period_ms": "1000",
    }
    from ray._private.node import Node
    from ray.cluster_utils import Cluster

    # With the dashboard and usage statistics off, this server would still start and ask for cloud metadata.
    assert Node.start_api_server
    Node.start_api_server = lambda *_, **__: None
    cluster = Cluster()
    try:
        shared = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "include_log_monitor": False}
        cluster.add_node(include_dashboard=False, no_monitor=True, **shared)
        second = cluster.add_node(**shared)
        print(cluster.address, flush=True)
        for _ in sys.stdin:
            cluster.remove_node(second, allow_graceful=False)
            print("lost", flush=True)
    finally:
        cluster.shutdown()


if __name__ == "__main__":
    main()
