"""The audit trail of who did what, and when."""

import json
from collections.abc import Iterator

from bot.store.database import Row, Store


def note(store: Store, now: float, actor: str | None, action: str, grade_id: int | None, **detail: object) -> int:
    """Add an entry to the audit trail, and return its id."""
    row = {"at": now, "actor": actor, "action": action, "grade_id": grade_id}
    return store.add("audit", row | {"detail": json.dumps(detail, ensure_ascii=False)})


def trail(store: Store, *, grade_id: int | None = None, actor: str | None = None) -> Iterator[Row]:
    wanted = {name: value for name, value in {"grade_id": grade_id, "actor": actor}.items() if value is not None}
    sql = f"""
        SELECT strftime('%Y-%m-%dT%H:%M:%SZ', at, 'unixepoch') AS at, actor, action, grade_id, detail FROM audit
        WHERE {" AND ".join(f"{name} = :{name}" for name in wanted) or 1} ORDER BY id
    """
    return (row | {"detail": json.loads(row["detail"])} for row in store.rows(sql, wanted))
