"""Classes, replanning and teams: ``python -m benchmarks.placement [schools|replanning|teams]``."""

import argparse
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from scipy import sparse

from benchmarks.measure import print_header, print_row
from benchmarks.placement_data import (
    change_enrollment,
    compute_balance,
    count_kept_choices,
    make_roster,
    make_school,
    meets_rules,
)
from benchmarks.placement_peer import solve_with_cp_sat
from faircut import FairSpectralClustering

PEER_TIME_FACTOR = 10
EXACT_REPLANNING_SECONDS = 60


def place_pupils(school, initial_labels=None, **parameters):
    model = FairSpectralClustering(
        len(school.sizes),
        affinity="precomputed",
        cluster_sizes=school.sizes,
        directed=True,
        keep_a_neighbour=True,
        random_state=0,
        **parameters,
    )
    return model.fit_predict(
        school.adjacency,
        sensitive_features=school.groups,
        covariates={"score": school.scores},
        pinned_labels=school.pins,
        must_link=school.together,
        cannot_link=school.apart,
        initial_labels=initial_labels,
    )


def form_teams(groups, adjacency, team_count):
    model = FairSpectralClustering(
        team_count, affinity="precomputed", equal_sizes=True, random_state=0
    )
    return model.fit_predict(adjacency, sensitive_features=groups)


def time_call(function, *arguments):
    start = time.perf_counter()
    return function(*arguments), time.perf_counter() - start


def run_peer(*arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        return executor.submit(solve_with_cp_sat, *arguments).result()


def benchmark_schools(options):
    print_header(["Pupils", "Seed", "Seconds", "Rules met", "Choices kept", "CP-SAT, 10× the time"])
    for pupil_count in options.sizes or (60, 180, 600, 2000):
        for seed in range(options.seeds):
            school, peer = make_school(pupil_count, seed), ""
            labels, seconds = time_call(place_pupils, school)
            if options.peer:
                peer_labels, status = run_peer(school, PEER_TIME_FACTOR * seconds)
                kept = "none" if peer_labels is None else count_kept_choices(school, peer_labels)
                peer = f"{kept} ({status})"
            verdict, kept = meets_rules(school, labels), count_kept_choices(school, labels)
            print_row([pupil_count, seed, f"{seconds:.2f}", verdict, kept, peer])


def benchmark_replanning(options):
    print_header(["Pupils", "Seed", "Seconds", "Rules met", "Moves", "CP-SAT"])
    for pupil_count in options.sizes or (60, 180, 600):
        for seed in range(options.seeds):
            school, peer = make_school(pupil_count, seed), ""
            school, initial = change_enrollment(school, place_pupils(school, preset="fast"), seed)
            labels, seconds = time_call(place_pupils, school, initial)
            if options.peer:
                peer_labels, status = run_peer(school, EXACT_REPLANNING_SECONDS, initial)
                moves = (
                    "none" if peer_labels is None else (peer_labels != initial)[initial >= 0].sum()
                )
                peer = f"{moves} ({status})"
            verdict, moves = meets_rules(school, labels), (labels != initial)[initial >= 0].sum()
            print_row([pupil_count, seed, f"{seconds:.2f}", verdict, moves, peer])


def benchmark_teams(options):
    print_header(["People", "Teams", "Network", "Seconds", "Balance", "Edges kept"])
    for person_count in options.sizes or (1000, 100_000):
        team_count = person_count // 5
        groups, network = make_roster(team_count, seed=0)
        for adjacency in (sparse.csr_array(network.shape), network):
            labels, seconds = time_call(form_teams, groups, adjacency, team_count)
            balance = min(compute_balance(labels, codes) for codes in groups.values())
            kept = np.equal(*labels[np.array(adjacency.nonzero())]).sum()
            has_edges = adjacency.nnz > 0
            print_row(
                [person_count, team_count, has_edges, f"{seconds:.2f}", f"{balance:.3f}", kept]
            )


BENCHMARKS = {
    "schools": benchmark_schools,
    "replanning": benchmark_replanning,
    "teams": benchmark_teams,
}


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", choices=BENCHMARKS)
    parser.add_argument("--sizes", type=int, nargs="+", help="numbers of people")
    parser.add_argument("--seeds", type=int, default=3, help="schools of each size")
    parser.add_argument("--no-peers", dest="peer", action="store_false")
    options = parser.parse_args(argv)
    place_pupils(make_school(60, seed=0), preset="fast")  # loads or compiles the kernels
    for name in options.names or BENCHMARKS:
        BENCHMARKS[name](options)


if __name__ == "__main__":
    main()
