"""Named values that must survive a restart."""

from bot.store.database import Store


def get(store: Store, name: str) -> str | None:
    value: str | None = store.value("SELECT value FROM state WHERE name = ?", [name])
    return value


def put(store: Store, name: str, value: str) -> None:
    store.insert("state", {"name": name, "value": value}, on_conflict="REPLACE")


def drop(store: Store, name: str) -> None:
    store.write("DELETE FROM state WHERE name = ?", [name])


def setdefault(store: Store, name: str, value: str) -> str:
    if (stored := get(store, name)) is not None:
        return stored
    store.insert("state", {"name": name, "value": value}, on_conflict="IGNORE")
    return get(store, name) or value
