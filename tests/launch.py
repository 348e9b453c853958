"""`accelerate launch`, on loopback alone. PyTorch would open its rendezvous to every interface."""

import os
import socket
import sys

if __name__ == "__main__":
    from accelerate.commands import launch
    from accelerate.utils import launch as environment
    from torch.distributed import TCPStore

    os.environ["GLOO_SOCKET_IFNAME"] = socket.if_indextoname(1)
    listener = socket.create_server(("127.0.0.1", 0))
    port = listener.getsockname()[1]
    # The launcher's own store on this port then shares this one's server.
    store = TCPStore(
        "127.0.0.1",
        port,
        is_master=True,
        wait_for_workers=False,
        multi_tenant=True,
        master_listen_fd=listener.detach(),
    )
    environment.is_port_in_use = lambda _: False
    sys.argv[1:1] = ["--main_process_port", str(port)]
    launch.main()
