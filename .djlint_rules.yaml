- rule:
    name: L001
    message: A line has up to 120 characters.
    flags: re.M
    patterns:
      - ^.{121,}$
