"""The SharedStore. No other package imports `redis` or `rq`."""
