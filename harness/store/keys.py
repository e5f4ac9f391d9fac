"""Every Redis key. This is the layout of stored format 1, so the strings must not change."""

FORMAT_VERSION = 1

FORMAT = "openflows:format"
TENANTS = "openflows:tenants"  # hash: name -> Tenant
TICKET_COUNTER = "openflows:ticket-counter"
OWNERS = "openflows:owners"  # hash: ticket -> tenant
READY = "openflows:ready"  # hash: ticket -> ScheduledStep, waiting for a slot
SLOTS = "openflows:slots"  # hash: ticket -> ScheduledStep, holding one
POOLS = "openflows:crews"  # hash: name -> WorkerPool
HOLDS = "openflows:holds"  # hash: money set aside for the model calls that are under way
SERVED = "openflows:served"  # hash: tenant -> when it last got a slot
ACCOUNT_HOLDS = "openflows:account-holds"  # hash: a refused model login -> AccountHold
PAUSED = "openflows:paused"
LEADER = "openflows:leader"  # expires: the NEXUS that leads
SIZES = "openflows:weights"  # hash: "TENANT:TICKET" -> the bytes of its blobs, log and packs
COUNTERS = "openflows:tallies"  # hash: a series, as a JSON list -> its total
TOKENS = "openflows:tokens"  # hash: a token's hash -> ApiTokenRecord
LIBRARY = "openflows:library"  # hash: the active commit, its files, and a later one's problems

CONTENT = "content"  # a blob's field. Its others are the tickets that stored it


def charge_marker(call: str) -> str:
    """Exists from a model call's charge until its sender knows that it arrived."""
    return f"openflows:charged:{call}"


def day_spend(day: str) -> str:
    """Hash: tenant -> dollars."""
    return f"openflows:spend:{day}"


def hour_spend(hour: int) -> str:
    """Expires. Hash: tenant -> dollars, in that hour since 1970."""
    return f"openflows:hour-spend:{hour}"


def notification_state(endpoint: str) -> str:
    """Expires: a NotificationState."""
    return f"openflows:told:{endpoint}"


def queue(pool: str) -> str:
    return f"openflows-{pool}"


class TenantKeys:
    """One tenant's namespace."""

    def __init__(self, tenant: str) -> None:
        self.tenant = tenant
        self.prefix = f"openflows:tenant:{tenant}:"
        self.open = self.prefix + "open"  # sorted set: ticket by number
        self.finished = self.prefix + "finished"  # sorted set: ticket by when it ended
        self.titles = self.prefix + "titles"  # sorted set: "TICKET what a search finds" by number
        self.journal = self.prefix + "journal"  # stream: the latest entries of all its tickets
        self.spend = self.prefix + "spend"  # hash: ticket -> dollars
        self.host_sync = self.prefix + "talks"  # hash: ticket -> HostSyncState
        self.idempotency = self.prefix + "origins"  # hash: a cause, such as a label -> its ticket
        self.sync_errors = self.prefix + "troubles"  # hash: ticket, or "" for all -> an error
        self.webhook_hints = self.prefix + "nudges"  # set: numbers and commits that webhooks named
        self.host_sync_lock = self.prefix + "turn"  # expires: who may write to the code host
        self.tracker_lock = self.prefix + "tracking"  # expires: who may write to the tracker
        self.rate_limit = self.prefix + "allowance"  # expires: requests that the code host has left
        self.base_failures = self.prefix + "red"  # hash: a check failing on the base -> the commit
        self.scripts = self.prefix + "scripts"  # hash: its key -> SavedScript
        self.schedules = self.prefix + "recurrences"  # hash: name -> CronSchedule
        self.suites = self.prefix + "suites"  # hash: name -> BenchmarkSuite

    def ended(self, state: str) -> str:
        """Sorted set: the part of `finished` that ended in this state."""
        return f"{self.prefix}ended:{state}"

    def ticket(self, ticket: str) -> str:
        return f"{self.prefix}ticket:{ticket}"

    def history(self, ticket: str) -> str:
        """Stream: the ticket's whole journal."""
        return f"{self.prefix}journal:{ticket}"

    def decisions(self, ticket: str) -> str:
        return f"{self.prefix}decisions:{ticket}"

    def usage(self, ticket: str) -> str:
        """Hash: "FENCE:STEP:MEASURE" -> its amount. A list has "FENCE:STEP:MEASURE:ITEM" -> 1."""
        return f"{self.prefix}usage:{ticket}"

    def log(self, ticket: str) -> str:
        return f"{self.prefix}log:{ticket}"

    def checkpoints(self, ticket: str) -> str:
        """Hash: "NAME" -> Checkpoint, "NAME:N" -> a pack, "NAME:fence" -> its latest writer's."""
        return f"{self.prefix}checkpoints:{ticket}"

    def lease(self, ticket: str, fence: int) -> str:
        """Exists for as long as that attempt may write. 1, or why it is asked to stop."""
        return f"{self.prefix}lease:{ticket}:{fence}"

    def heartbeat(self, ticket: str, fence: int) -> str:
        """Expires unless that attempt renews it. The age of its workspace's last heartbeat."""
        return f"{self.prefix}pulse:{ticket}:{fence}"

    def activity(self, ticket: str, fence: int) -> str:
        """Expires unless that attempt renews it: an Activity."""
        return f"{self.prefix}activity:{ticket}:{fence}"

    def size_field(self, ticket: str) -> str:
        """A field of SIZES."""
        return f"{self.tenant}:{ticket}"

    def blobs(self, ticket: str) -> str:
        """Set: the names of those that it stored."""
        return f"{self.prefix}blobs:{ticket}"

    def blob(self, name: str) -> str:
        return f"{self.prefix}blob:{name}"
