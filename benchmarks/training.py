"""Time to train a tree and a forest on nycflights13, at depth 10, on one thread and on two."""

from benchmarks.common import flights
from benchmarks.learners import Task, compare


def main():
    task = Task("flights", flights(), has_classes=False)
    for jobs in (1, 2):
        compare(task, depth=10, jobs=jobs)
        for draws in (None, 3):
            compare(task, depth=10, trees=20, draws=draws, jobs=jobs)


if __name__ == "__main__":
    main()
