"""The manual's backup, with the real AWS CLI, and its rule for a CDN, with real installers."""

import json
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import playwright
import pytest
import requests

from tests.docs.manual import blocks, commands
from tests.support.distributions import make_sdist, make_wheel
from tests.support.index import cli, labelled, live_names, put
from tests.support.installers import program
from tests.support.programs import Venv, run
from tests.support.servers import serve

pytestmark = [pytest.mark.heavy, pytest.mark.usefixtures("elsewhere")]

PAGE, CELL = "docs/bucket.md", "torch-2.9/cpu"


@pytest.mark.slow
def test_a_site_is_restored_from_its_backup(bucket, upstream):
    to = ["--to", bucket.to]
    put(upstream, make_wheel("torch", "torch", "2.9.1+cpu"), index="whl/cpu")
    pruned, kept, yanked = (labelled("dist", "cpu.torch.2.9", number) for number in "123")
    cli("publish", pruned, kept, yanked, *to, "--link-upstream")
    put(bucket, make_sdist("dist", "other"), index="tools")
    cli("yank", "demo", "3", "--reason=slow", *to)
    cli("prune", "--keep=1", "--yes", *to)
    rows, report = json.loads(cli("list", "--format=json", *to).out), cli("verify", bucket.url).out
    aws = Venv.shared("aws", "awscli").bin("aws")
    back_up, *restore = commands(PAGE, "aws", {"s3://my-bucket/wheels": bucket.to})

    run(aws, *back_up)
    for entry in bucket.client.list_objects_v2(Bucket=bucket.name)["Contents"]:
        bucket.client.delete_object(Bucket=bucket.name, Key=entry["Key"])
    assert "nothing is published" in cli("list", *to, expect=1).err
    for arguments in restore:
        run(aws, *arguments)
    assert not cli("repair", *to).err

    assert json.loads(cli("list", "--format=json", *to).out) == rows
    assert cli("verify", bucket.url).out == report
    assert live_names(f"{bucket.url}{CELL}/repo.html") == {kept.name}
    assert "was pruned" in cli("publish", pruned, *to, expect=1).err


def cdn_before(bucket):
    """Stands in for CloudFront: the manual's function chooses the key, and Vary is added."""
    node = Path(playwright.__file__).parent / "driver/node"
    (function,) = blocks(PAGE, "js")
    script = f"{function}console.log(handler(JSON.parse(process.argv[1])).uri)"

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            headers = {name.lower(): {"value": value} for name, value in self.headers.items()}
            event = json.dumps({"request": {"uri": self.path, "headers": headers}})
            answer = requests.get(bucket.endpoint + run(node, "-e", script, event).stdout.strip())
            self.send_response(answer.status_code)
            for name in {"Content-Type", "Content-Length", "Cache-Control"} & set(answer.headers):
                self.send_header(name, answer.headers[name])
            self.send_header("Vary", "Accept")
            self.end_headers()
            self.wfile.write(answer.content)

    return serve(Handler)


def test_the_cdn_rule_gives_installers_json_and_browsers_html(bucket, upstream):
    put(bucket, make_wheel("dist"))
    with cdn_before(bucket) as cdn:
        index = f"{bucket.url.replace(bucket.endpoint, cdn)}main/"
        log = run(program("pip"), "download", "-vv", "--no-cache-dir", "-i", index, "demo").stdout
        assert f"Fetched page {index}demo/ as application/vnd.pypi.simple.v1+json" in log
        assert requests.get(index).headers["Content-Type"].startswith("text/html")
        assert cli("verify", index).out == "ok: 3 pages, 1 files\n"
