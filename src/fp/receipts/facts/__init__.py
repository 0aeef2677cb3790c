"""What a snapshot observes.

A Struct is like a dataclass, and is checked when it is decoded. Fields that it does not know are passed over.
A field that an older fp did not record defaults to UNSET, which its check must not read as "none".
"""
