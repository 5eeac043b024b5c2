"""A warm detection as the MCP server makes it, the look for edited files included. Run `make benchmark`."""

import random
import statistics
import tempfile
import time
from pathlib import Path

from skillgate.mcp.library import Library
from tests.benchmarks import generated


def median_ms(library, file_count):
    generator, times = random.Random(0), []
    for _ in range(31):
        # Other files and words each time, so that nothing is answered from memory.
        words = generator.choices(generated.WORDS, k=3 * file_count + 50)
        suffixes = generator.choices(["ts", "py", "md", "json"], k=file_count)
        files = [f"src/{words.pop()}/{words.pop()}/{words.pop()}.{suffix}" for suffix in suffixes]
        started = time.perf_counter()
        if not library.detect(files, " ".join(words), None):
            raise RuntimeError("nothing matched")
        times.append(time.perf_counter() - started)
    return statistics.median(times[1:]) * 1000


def main():
    with tempfile.TemporaryDirectory() as name:
        for count, file_counts in ((1000, (100, 200, 400)), (2000, (100,)), (4000, (100,))):
            for number in range(count):
                generated.Skill(number).write(Path(name))
            library = Library([name])
            for file_count in file_counts:
                print(f"| {count:,} skills, {file_count} files | {median_ms(library, file_count):.0f} ms |", flush=True)


if __name__ == "__main__":
    main()
