from stream.cli.main import main

main(prog_name="streamprofile")
