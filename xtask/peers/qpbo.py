"""Time thinqpbo's solve alone on a qbsolv file, and print the run as JSON.

Usage: qpbo.py FILE products|potts
"""

import json
import sys
import time
from pathlib import Path

import thinqpbo


def main() -> None:
    header, *lines = Path(sys.argv[1]).read_text().splitlines()
    _, _, _, count, _, pairs = header.split()
    variables = range(int(count))
    solver = thinqpbo.QPBOInt(len(variables), int(pairs))
    solver.add_node(len(variables))
    for line in lines:
        first, second, weight = map(int, line.split())
        if first == second:
            solver.add_unary_term(first, 0, weight)
        elif sys.argv[2] == "products":
            solver.add_pairwise_term(first, second, 0, 0, 0, weight)
        else:
            half = weight // 2
            solver.add_pairwise_term(first, second, 0, -half, -half, weight % 2)
            solver.add_unary_term(first, 0, half)
            solver.add_unary_term(second, 0, half)

    start = time.perf_counter()
    solver.solve()
    seconds = time.perf_counter() - start

    bound = solver.compute_twice_lower_bound() / 2
    solver.compute_weak_persistencies()
    unlabelled = sum(solver.get_label(variable) < 0 for variable in variables)
    print(json.dumps({"answer": bound, "seconds": seconds, "unlabelled": unlabelled}))


if __name__ == "__main__":
    main()
