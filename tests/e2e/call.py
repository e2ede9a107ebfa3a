#!/usr/bin/python3
"""Makes one call, as `openclaw gateway call` does, where OpenClaw is not installed.

The address and the token come from OPENCLAW_GATEWAY_URL and OPENCLAW_GATEWAY_TOKEN.
"""

import argparse
import json
import os
import sys

from support import Client, Closed, Refused


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("method")
    parser.add_argument("params", nargs="?", type=json.loads, help="a JSON object")
    args = parser.parse_args()
    url, token = (os.environ.get(f"OPENCLAW_GATEWAY_{name}") for name in ("URL", "TOKEN"))
    if not url or not token:
        parser.error("no address and token; run this under `gatelatch exec`")
    try:
        with Client(url, token) as client:
            print(json.dumps(client.call(args.method, args.params), indent=2))
    except Refused as refusal:
        sys.exit(refusal.message)
    except (Closed, OSError) as error:
        sys.exit(f"{url}: {error}")


if __name__ == "__main__":
    main()
