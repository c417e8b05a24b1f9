// What a person can add to a campaign: results from a table, or a run of their own.

import { ownRun } from "./queue.js";
import { uploadView } from "./upload.js";

export const addView = (c) => [uploadView(c), c.status !== "CANCELLED" && ownRun(c)];
