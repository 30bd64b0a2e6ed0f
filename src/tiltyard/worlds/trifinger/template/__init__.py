"""The script that `tiltyard init --track rrc-2021` copies."""
