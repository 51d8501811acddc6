# A port outside ports/, made by following docs/porting.md. It takes whichever vectors the
# compiler's default flags allow.
softhalf_add_level(odd)
