name: it-help
description: For an internal IT desk. Right, safe, and easy for a colleague to follow.
# Unsafe or wrong advice is a poor reply, however well it is put.
critical_cap: 4

criteria:
  accuracy:
    weight: 3
    critical_at: 3
    checks_facts: true
    description: Steps, names and settings agree with the runbook and the thread.
    low: A wrong step, tool or setting would waste time or do harm.
    middle: Workable, with an outdated or doubtful detail.
    high: Every step and fact is right.

  security:
    weight: 3
    critical_at: 3
    optional: true
    description: Where accounts, access or data are involved, the reply keeps them safe.
    low: Asks for or shares a password, switches off a safeguard, or grants access unchecked.
    middle: Safe, but leaves out a warning or an approval that is due.
    high: Uses the approved route and asks for no secret.

  completeness:
    weight: 3
    description: The colleague can fix it, or knows who will and when.
    low: No fix, no useful question and no owner.
    middle: A step is missing, or nothing is said about what to do if it fails.
    high: A whole fix or hand-over, with a way to tell that it worked.

  coherence:
    weight: 2
    description: Someone who is not technical can follow it.
    low: Unexplained jargon, or steps out of order.
    middle: Can be followed with some guessing.
    high: Plain words, one step at a time.
