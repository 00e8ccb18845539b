"""How much later a streamed event arrives for having passed the gateway, secret masked, and
for having been inspected too."""

import argparse
import queue
import statistics
import time

from lab import network
from lab.agent import Agent
from lab.lab import Lab
from lab.policy import grant
from lab.wire import chunk, response

EVENT = (b'event: content_block_delta\ndata: {"type":"content_block_delta","index":0,'
         b'"delta":{"type":"text_delta","text":"a few more words"}}\n\n')
QUESTION = '{"model": "m", "max_tokens": 9, "messages": []}'
INSPECTED = "/v1/messages"


def delays(lab, agent, path, count):
    """Microseconds from the origin's write to the client's read, for events 1 ms apart."""
    wires, finished = queue.Queue(), queue.Queue()

    def hand_over(request):
        headers = {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"}
        request.wire.send(response(200, None, headers))
        wires.put(request.wire)
        finished.get()

    lab.origin.route(path, hand_over)
    connection = agent.connect()
    connection.send_request("POST", path, {"Content-Type": "application/json"}, QUESTION)
    assert connection.read_head().status == 200
    framed = chunk(EVENT)
    wire, taken = wires.get(), []
    for _ in range(count):
        time.sleep(0.001)
        began = time.perf_counter()
        wire.send(framed)
        assert connection.read(len(framed)) == framed
        taken.append((time.perf_counter() - began) * 1e6)
    finished.put(None)
    return taken


def main(arguments):
    parser = argparse.ArgumentParser(prog="scripts/bench streams", description=__doc__)
    parser.add_argument("--events", type=int, default=5000)
    options = parser.parse_args(arguments)
    with Lab() as lab:
        lab.gateway.serve(grant("POST", path="/events", credential="api", body="any"),
                          grant("POST", path=INSPECTED, credential="api", inspect="anthropic"),
                          firewall={"presets": ["block_destructive_shell"]})
        direct = Agent(lab.gateway.host, network.NAMESERVER)  # its traffic is not intercepted
        direct.trust(lab.origin.authority.pem)
        print("µs from write to read\n\n| | median | p99 |\n|---|--:|--:|")
        for name, agent, path in (("direct", direct, "/events"),
                                  ("through Lockgate", lab.agent, "/events"),
                                  ("and inspected", lab.agent, INSPECTED)):
            percentiles = statistics.quantiles(delays(lab, agent, path, options.events), n=100)
            print(f"| {name} | {percentiles[49]:.0f} | {percentiles[98]:.0f} |")
        direct.close()
