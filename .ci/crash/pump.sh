# A pump that keeps its own list of the runs it dosed, and kills the agent
# during the seventh dose. It leaves a stray behind, which doses as soon as the
# eighth has begun.
read -r request
case $request in *'"dose"'*)
	run=${request%\"*}
	echo "${run##*/}" >>doses
	if [ "$(wc -l <doses)" = 7 ]; then
		setsid sh -c 'while [ "$(wc -l <doses)" = 7 ]; do sleep 0.01; done; echo stray >>doses' &
		kill -9 $PPID
	fi
	;;
esac
echo '{}'
