from leastwise._cli import run

run()
