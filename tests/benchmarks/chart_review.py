"""The coverage of a stratified chart review's intervals, and the charts that it saves.

python -m tests.benchmarks.chart_review
"""

from itertools import product

from tests.support.chart_simulation import Setting

RUNS, MARGIN = 4000, 0.1

if __name__ == "__main__":
    print("sensitivity, near, charts, charts at random, ratio, coverage of the sensitivity")
    for sensitivity, near in (*product([0.7], [0.9, 0.8, 0.7, 0.5, 0.1]), (0.5, 0.8), (0.9, 0.8)):
        setting = Setting(sensitivity, near=near)
        ours = setting.charts_needed(MARGIN, RUNS)
        random = setting.random_charts_needed(MARGIN, RUNS)
        covered = setting.coverage(ours, RUNS)[0]
        print(sensitivity, near, ours, random, f"{ours / random:.2f} {covered:.3f}")
    grid = product([0.3, 0.6, 0.9], [0.6, 0.95], [0.1, 0.5, 0.9], [0.01, 0.05, 0.2])
    covered = [Setting(*each).coverage(size, RUNS) for each in grid for size in (50, 300, 2000)]
    lowest = [f"{min(each):.3f}" for each in zip(*covered, strict=True)]
    print(f"Lowest of {len(covered)} settings (sensitivity, specificity, PPV, NPV):", *lowest)
