import ipaddress

import psutil

from subsemble.cli.cluster import connect


def test_a_local_cluster_listens_only_on_loopback():
    with connect(workers=1, scheduler=None, threads=1):
        processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
        sockets = [each for process in processes for each in process.net_connections()]
    hosts = [each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN]
    assert hosts
    assert all(ipaddress.ip_address(host).is_loopback for host in hosts)
