name: empathy
description: For complaints and sensitive cases. How the customer was treated counts as much as the answer.

criteria:
  accuracy:
    weight: 3
    critical_at: 3
    checks_facts: true
    description: What the reply states or promises agrees with the sources and the thread.
    low: A wrong fact, or a promise that policy does not allow.
    middle: Right in the main, with a loose or doubtful detail.
    high: Every checkable statement is right.

  completeness:
    weight: 2
    description: Every open question gets an answer or a next step with an owner.
    low: The main concern is left open.
    middle: Answered in part, or it is unclear who acts next.
    high: The customer knows what happens next, and when.

  empathy:
    weight: 3
    optional: true
    description: Where the customer is upset or out of pocket, the reply shows that it understood.
    low: Ignores, minimises or blames.
    middle: A stock apology that would fit any message.
    high: Names what this cost the customer, and takes it on.

  tone:
    weight: 2
    critical_at: 2
    description: Respectful and natural, and suited to the customer's own manner.
    low: Rude, sarcastic or defensive.
    middle: Correct but stiff, or too breezy for the matter.
    high: Warm and direct, without padding.
