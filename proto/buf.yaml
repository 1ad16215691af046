version: v2
lint:
  use: [STANDARD]
  # These follow Opni's names, which its clients depend on.
  ignore: [cortexops, storage]
breaking:
  use: [FILE]
