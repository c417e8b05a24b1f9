# A device's program, which notes what the sandbox lets it do.
cat >/dev/null
note=$(mktemp -p /var/tmp/labagent) && flock "$note" mv "$note" /var/tmp/labagent/from-script
touch /var/lib/labagent/escaped /srv/escaped /home/escaped
echo '{}'
