from isicbench.cli import main

main(prog_name="isicbench")
