-- A library. Notes an upload under its trace ids, whose keys are KEYS[first] onwards.
local function note_traces(first, upload)
  for i = first, first + upload.traces - 1 do
    redis.call('SADD', KEYS[i], upload.note)
    redis.call('EXPIRE', KEYS[i], upload.traces_kept)
  end
end
