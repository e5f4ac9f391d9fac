"""The long-running process: its main loop, workers, leader election, reconciler and notifier."""
