"""Presidio with its defaults, as a process of its own: texts in as JSON, spans and CPU seconds out.

It runs in a Python that has presidio-analyzer and en_core_web_lg, and imports nothing from MemoryHub.
"""

import json
import sys
import time

import tldextract
from presidio_analyzer import AnalyzerEngine


def main() -> None:
    # The bundled list of domain suffixes keeps the network out of the timings.
    tldextract.extract = tldextract.TLDExtract(suffix_list_urls=())
    engine = AnalyzerEngine()
    engine.analyze("Warm up: ann@example.com, 212-555-0187.", language="en")
    results = []
    for text in json.load(sys.stdin):
        started = time.process_time()
        found = engine.analyze(text, language="en")
        seconds = time.process_time() - started
        results.append(
            {"spans": [(one.entity_type, one.start, one.end) for one in found], "seconds": seconds}
        )
    json.dump(results, sys.stdout)


if __name__ == "__main__":
    main()
