"""People's word on grades: disputes, rulings, blind reviews and lessons."""
