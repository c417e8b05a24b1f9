# An instrument that agrees to everything, and keeps a list of it.
while read -r request; do
	echo "$1 $request" >>/run/requests
	echo OK
done
