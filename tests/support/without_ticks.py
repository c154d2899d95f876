"""feedpost with a clock that never ticks, so that only being woken makes it work."""

from gateway.cli import main
from gateway.service import serve

serve.TICK_SECONDS = 86400
main()
