"""The only code that imports Ray: starting or joining a cluster, and a worker as an actor."""
