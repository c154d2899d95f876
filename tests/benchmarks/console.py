"""The console with 5,000 feeds of 20 items. Run: python -m tests.benchmarks.console"""

import threading
import time

import httpx

from tests.benchmarks import measuring
from tests.benchmarks.fetching import stage
from tests.benchmarks.rivals import WithFeedpost
from tests.support.environment import isolate
from tests.support.imap import Connection


def seconds(work, *arguments, **options):
    start = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - start


def main():
    with stage(5000) as (_, set_up):
        tool = set_up(WithFeedpost)
        tool.fetch()
        with tool.program.serving() as process:
            link, account = tool.program.json("console")["url"], tool.program.json("account")
            origin = link.partition("/enter")[0]
            client = httpx.Client(base_url=origin, headers={"Origin": origin}, follow_redirects=True, timeout=120)
            client.get(link)
            for path in ("/", "/?q=blog+123", "/?sort=week", "/feeds/1", "/?sort=read"):
                print(f"{path}: {sorted(seconds(client.get, path) for _ in range(3))[1]:.2f} s")
            time.sleep(15)
            mail, waits = Connection(account["imap_port"]), []
            mail(f"LOGIN {account['user']} {account['password']}")
            mail("SELECT INBOX")
            (loading := threading.Thread(target=lambda: [client.get("/") for _ in range(10)])).start()
            while loading.is_alive():
                waits.append(seconds(mail, "FETCH 1 (FLAGS BODY.PEEK[])"))
                time.sleep(0.02)
            print(
                f"99th percentile of {len(waits)} IMAP replies meanwhile: {sorted(waits)[len(waits) * 99 // 100] * 1000:.0f} ms"
            )
            print(f"Pausing all: {seconds(client.post, '/feeds', data={'everything': 1, 'action': 'pause'}):.1f} s")
            print(f"Memory: {measuring.megabytes(process.pid):.0f} MB")


if __name__ == "__main__":
    isolate()
    main()
