package journal

import "iter"

// FailedJobs lists the jobs of a campaign that have ended without being completed, oldest first.
func (r *Reader) FailedJobs(campaign string) iter.Seq2[Job, error] {
	return query(r, scanJob, `SELECT data -> 'job' FROM events WHERE campaign = '' AND kind = ?
		AND data ->> '$.job.campaign' = ? AND data ->> '$.job.status' != ? ORDER BY seq`, JobEnded, campaign, Completed)
}
