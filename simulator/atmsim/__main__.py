from atmsim.cli import app

app(prog_name="atmsim")
