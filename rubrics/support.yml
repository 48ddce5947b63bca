name: support
description: Is the reply right, on topic, whole and clear?

criteria:
  accuracy:
    weight: 3
    critical_at: 3
    checks_facts: true
    description: What the reply states agrees with the sources and the thread.
    low: A wrong figure, step or policy would mislead the customer.
    middle: Right in the main, with a loose or doubtful detail.
    high: Every checkable statement is right.

  relevance:
    weight: 2
    description: The reply is about what the customer asked.
    low: About something else, or only repeats the question.
    middle: On the topic, but generic or padded.
    high: Speaks directly to this customer's problem.

  completeness:
    weight: 3
    description: Every open question gets an answer or a clear next step.
    low: The main question is left open.
    middle: One question or a needed step is missing.
    high: The customer has no need to write again.

  coherence:
    weight: 2
    description: The reply is clear and in a sensible order.
    low: Garbled or self-contradictory.
    middle: Understandable on a second reading.
    high: Easy to follow at first reading.
